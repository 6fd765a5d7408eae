import { translated } from "../ui/translate";

export const words = translated({
  table: ["Table", "表格", "表"],
  diagram: ["Diagram", "图表", "図"],
  enlarge: ["Enlarge", "放大查看", "拡大表示"],
  zoomIn: ["Zoom in", "放大", "拡大"],
  zoomOut: ["Zoom out", "缩小", "縮小"],
  undrawn: [
    "This diagram could not be drawn, so its source is shown.",
    "无法绘制此图表，以上为其源码。",
    "この図は描画できないため、ソースを表示しています。",
  ],
});
