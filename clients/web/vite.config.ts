import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../../server/posewire/static",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the pages' content security policy allows no inline scripts, styles or fonts
    chunkSizeWarningLimit: 2000, // three.js and Swagger UI
    license: { fileName: "third-party-licences.md" },
    rolldownOptions: { input: ["index.html", "pair.html", "phone.html", "headset.html", "docs.html"] },
  },
});
