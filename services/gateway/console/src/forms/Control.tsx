import { useState } from "preact/hooks";
import type { Schema } from "../api/document";
import { common } from "../ui/words";
import { fromText, type Kind, kindOf, toText } from "./fields";

export interface ControlProps {
  /** Goes on the element that the field's label names. */
  attributes: {
    id: string;
    name: string;
    required: boolean;
    "aria-invalid": boolean;
    "aria-describedby": string;
    autocomplete?: string;
  };
  schema: Schema;
  value: unknown;
  onChange: (value: unknown) => void;
}

const INPUT_TYPES: Record<string, string> = {
  password: "password",
  date: "date",
  email: "email",
  uri: "url",
};

export function Control({
  attributes,
  schema,
  value,
  onChange,
  kind = kindOf(schema),
}: ControlProps & { kind?: Kind }) {
  const [text, setText] = useState(toText(kind, value));

  function onInput({
    currentTarget: element,
  }: {
    currentTarget: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;
  }) {
    setText(element.value);
    try {
      onChange(fromText(kind, element.value, schema));
      element.setCustomValidity("");
    } catch (error) {
      element.setCustomValidity(`${common.notJson} ${(error as Error).message}`);
    }
  }

  const shared = { ...attributes, value: text, onInput };
  const placeholder = toText(kind, schema.default);
  switch (kind) {
    case "flag":
      return (
        <input
          {...attributes}
          required={false}
          type="checkbox"
          checked={Boolean(value ?? schema.default)}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      );
    case "choice":
      return (
        <select {...shared}>
          <option value="">{placeholder && `(${placeholder})`}</option>
          {schema.enum
            ?.filter((choice) => choice !== null)
            .map(String)
            .map((choice) => (
              <option key={choice} value={choice}>
                {choice}
              </option>
            ))}
        </select>
      );
    case "number":
      return (
        <input
          {...shared}
          type="number"
          placeholder={placeholder}
          min={schema.minimum}
          max={schema.maximum}
          step={schema.type === "integer" ? 1 : "any"}
        />
      );
    case "line":
      // No maxLength: it would cut pasted text without a word, where the server names the limit.
      return (
        <input
          {...shared}
          type={INPUT_TYPES[schema.format ?? ""] ?? "text"}
          placeholder={placeholder}
          minLength={schema.minLength}
          autocomplete={attributes.autocomplete ?? (schema.format === "password" ? "new-password" : "off")}
        />
      );
    default:
      return (
        <textarea
          {...shared}
          class={kind === "prose" ? "" : "mono"}
          placeholder={kind === "lines" ? common.onePerLine : placeholder}
        />
      );
  }
}

/** Tells a password manager what a field is. */
export const filledAs = (autocomplete: string) => (props: ControlProps) => (
  <Control {...props} attributes={{ ...props.attributes, autocomplete }} />
);

/** A short list whose values have names. */
export const oneOf =
  (choices: [unknown, string][]) =>
  ({ attributes, value, onChange }: ControlProps) => (
    <select {...attributes} onChange={(event) => onChange(choices[event.currentTarget.selectedIndex]?.[0])}>
      {choices.map(([choice, title]) => (
        <option key={title} selected={choice === (value ?? null)}>
          {title}
        </option>
      ))}
    </select>
  );
