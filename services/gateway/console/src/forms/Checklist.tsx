import "./checklist.css";
import { useState } from "preact/hooks";
import { common } from "../ui/words";
import type { ControlProps } from "./Control";

export interface Option {
  name: string;
  label?: string;
}

const FEW = 8;

/** Several of some options. One that `takesOthers` also offers whatever is typed. */
export function Checklist({
  attributes,
  value,
  onChange,
  options,
  takesOthers,
}: ControlProps & { options: Option[]; takesOthers?: boolean }) {
  const chosen = [value ?? []].flat().map(String);
  const [first] = useState(chosen); // they stay on top, and nothing moves under the pointer
  const [typed, setTyped] = useState("");
  const text = typed.trim();
  const labels = new Map(options.map(({ name, label }) => [name, label]));
  const isLong = takesOthers || options.length > FEW;
  const others = [...first, ...chosen, ...(takesOthers && text ? [text] : [])].filter(
    (name) => !labels.has(name),
  );
  const names = new Set([...others, ...(isLong ? first : []), ...labels.keys()]);
  const shown = [...names].filter((name) =>
    `${name} ${labels.get(name) ?? ""}`.toLowerCase().includes(text.toLowerCase()),
  );
  const toggle = (name: string) =>
    onChange(chosen.includes(name) ? chosen.filter((one) => one !== name) : [...chosen, name]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (text && shown[0]) toggle(shown.includes(text) ? text : shown[0]);
  }

  return (
    <fieldset
      class="checklist"
      aria-labelledby={`${attributes.id}-label`}
      aria-describedby={attributes["aria-describedby"]}
    >
      {isLong && (
        <input
          id={attributes.id}
          type="search"
          autocomplete="off"
          placeholder={common.search}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      )}
      <div>
        {shown.map((name) => (
          <label key={name}>
            <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} />
            {name} <small>{labels.get(name)}</small>
          </label>
        ))}
        {!shown.length && <small>{text ? common.nothingFound : common.noChoices}</small>}
      </div>
    </fieldset>
  );
}
