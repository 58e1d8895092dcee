import SwaggerUI from "swagger-ui-dist/swagger-ui-es-bundle.js";
import "swagger-ui-dist/swagger-ui.css";

// Without a validator's address, the page asks nothing of the internet.
SwaggerUI({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null, tryItOutEnabled: true });
