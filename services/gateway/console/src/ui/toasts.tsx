import { signal } from "@preact/signals";

const SECONDS = 4;
const latest = signal("");
let timer: number | undefined;

/** Says that something worked. A failure is shown where it happened instead. */
export function toast(text: string) {
  latest.value = text;
  clearTimeout(timer);
  timer = window.setTimeout(() => {
    latest.value = "";
  }, SECONDS * 1000);
}

export function Toasts() {
  return <output class="toasts">{latest.value && <span>{latest.value}</span>}</output>;
}
