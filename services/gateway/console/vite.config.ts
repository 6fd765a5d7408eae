import { defineConfig } from "vite";

export default defineConfig({
  worker: { format: "es" }, // so that each kind of diagram loads on demand
  build: {
    outDir: "../deputy_gateway/console/built",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2000, // Mermaid's, which load on demand
    reportCompressedSize: false,
    license: { fileName: "assets/licenses.txt" },
  },
});
