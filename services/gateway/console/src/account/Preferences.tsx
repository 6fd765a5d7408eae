import type { Signal } from "@preact/signals";
import { LANGUAGES, language, THEMES, theme } from "../ui/preferences";
import { words } from "./words";

const OWN_NAMES = { en: "English", zh: "中文", ja: "日本語" };

export function Preferences() {
  return (
    <div class="row">
      <Choice label={words.language} of={language} among={LANGUAGES} names={OWN_NAMES} />
      <Choice label={words.theme} of={theme} among={THEMES} names={words} />
    </div>
  );
}

function Choice<T extends string>(props: {
  label: string;
  of: Signal<T>;
  among: readonly T[];
  names: Record<T, string>;
}) {
  function choose(event: { currentTarget: HTMLSelectElement }) {
    props.of.value = event.currentTarget.value as T;
  }
  return (
    <select aria-label={props.label} value={props.of.value} onChange={choose}>
      {props.among.map((choice) => (
        <option key={choice} value={choice}>
          {props.names[choice]}
        </option>
      ))}
    </select>
  );
}
