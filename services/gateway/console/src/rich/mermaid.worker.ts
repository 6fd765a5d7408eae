// Mermaid runs here, where it has no page to touch and a slow layout holds nobody up.

import mermaid from "mermaid";
import type { Order, Picture } from "./drawing";

async function draw({ source, colours, isDark }: Order): Promise<Picture> {
  mermaid.initialize({
    securityLevel: "stricter",
    suppressErrorRendering: true,
    logLevel: "fatal",
    theme: "base",
    darkMode: isDark,
    themeVariables: { ...colours, darkMode: isDark, fontSize: "14px" },
  });
  const { svg, width, height } = await mermaid.render("diagram", source);
  return { url: `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed())}`, width, height };
}

addEventListener("message", ({ data }: MessageEvent<Order>) => {
  draw(data).then(
    (picture) => postMessage(picture),
    () => postMessage(null),
  );
});
