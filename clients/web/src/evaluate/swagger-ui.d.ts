// The package's index needs Node.js, and its types cover only that.
declare module "swagger-ui-dist/swagger-ui-es-bundle.js" {
  const SwaggerUI: import("swagger-ui-dist").SwaggerUIBundle;
  export default SwaggerUI;
}
