// Mermaid runs here, where it has no page to touch and a slow layout holds nobody up.

import mermaid from "mermaid";
import type { Order, Picture } from "./drawing";

/** A pie's twelve colours, far apart in hue. The page's own are too faint to tell slices by. */
function slices(isDark: boolean) {
  const colour = (index: number) => `hsl(${(235 + index * 150) % 360}, 50%, ${isDark ? 34 : 78}%)`;
  return Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`pie${index + 1}`, colour(index)]));
}

async function draw({ source, colours, isDark }: Order): Promise<Picture> {
  mermaid.initialize({
    securityLevel: "stricter",
    suppressErrorRendering: true,
    logLevel: "fatal",
    theme: "base",
    darkMode: isDark,
    themeVariables: { ...colours, ...slices(isDark), pieOpacity: "1", darkMode: isDark, fontSize: "14px" },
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
