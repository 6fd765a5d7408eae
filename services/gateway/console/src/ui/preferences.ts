import { effect, signal } from "@preact/signals";

/** A choice that this browser remembers. */
export function remembered<T extends string>(key: string, otherwise: T, choices?: readonly T[]) {
  const stored = localStorage.getItem(key) as T | null;
  const value = signal(stored !== null && (choices?.includes(stored) ?? true) ? stored : otherwise);
  effect(() =>
    value.value === otherwise ? localStorage.removeItem(key) : localStorage.setItem(key, value.value),
  );
  return value;
}

export const LANGUAGES = ["en", "zh", "ja"] as const;
export const THEMES = ["system", "light", "dark"] as const;

const spoken = navigator.languages.flatMap((tag) => LANGUAGES.filter((code) => tag.startsWith(code)));
export const language = remembered("language", spoken[0] ?? "en", LANGUAGES);
export const theme = remembered("theme", "system", THEMES);

const dark = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(dark.matches);
dark.addEventListener("change", () => {
  systemIsDark.value = dark.matches;
});
export const isDark = () => (theme.value === "system" ? systemIsDark.value : theme.value === "dark");

effect(() => {
  document.documentElement.lang = language.value;
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
});
