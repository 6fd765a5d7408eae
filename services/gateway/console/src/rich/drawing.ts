import { isDark } from "../ui/preferences";

export interface Order {
  source: string;
  isDark: boolean;
  colours: Record<string, string>;
}

/** For an `<img>`, in which an SVG can run nothing, fetch nothing and style nothing but itself. */
export interface Picture {
  url: string;
  width: number;
  height: number;
}

const PATIENCE_SECONDS = 30;
const COLOURS = {
  background: "--page",
  primaryColor: "--accent-wash",
  primaryBorderColor: "--accent",
  primaryTextColor: "--text",
  secondaryColor: "--good-wash",
  tertiaryColor: "--sunken",
  textColor: "--text",
  lineColor: "--muted",
  clusterBkg: "--sunken",
  clusterBorder: "--edge",
  edgeLabelBackground: "--page",
  noteBkgColor: "--warn-wash",
  noteTextColor: "--text",
  pieStrokeColor: "--page",
  pieOuterStrokeColor: "--page",
};

let worker: Worker | undefined;
let queue: Promise<Picture | null> = Promise.resolve(null);

/** In the page's present colours. Null if it cannot be drawn. */
export function draw(source: string) {
  const style = getComputedStyle(document.documentElement);
  const colours = Object.entries(COLOURS).map(([part, variable]) => [part, style.getPropertyValue(variable)]);
  const order = { source, isDark: isDark(), colours: Object.fromEntries(colours) };
  queue = queue.then(() => ask(order));
  return queue;
}

function ask(order: Order) {
  worker ??= new Worker(new URL("./mermaid.worker.ts", import.meta.url), { type: "module" });
  const { promise, resolve } = Promise.withResolvers<Picture | null>();
  function giveUp() {
    worker?.terminate();
    worker = undefined;
    resolve(null);
  }
  const timer = setTimeout(giveUp, PATIENCE_SECONDS * 1000);
  worker.onmessage = ({ data }) => resolve(data);
  worker.onerror = giveUp;
  worker.postMessage(order);
  return promise.finally(() => clearTimeout(timer));
}
