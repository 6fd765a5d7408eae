import "./switcher.css";

interface Props<T extends string> {
  label: string;
  /** Each choice's title. */
  choices: Record<T, string>;
  value: T;
  onChange: (value: T) => void;
}

/** Chooses one of a few views. */
export function Switcher<T extends string>({ label, choices, value, onChange }: Props<T>) {
  return (
    <fieldset class="switcher" aria-label={label}>
      {(Object.keys(choices) as T[]).map((choice) => (
        <button type="button" key={choice} aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {choices[choice]}
        </button>
      ))}
    </fieldset>
  );
}
