import "./picker.css";
import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { Check, ChevronsUpDown, type LucideIcon, X } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { count } from "../ui/format";
import { common } from "../ui/words";
import { useAnchor } from "./anchor";
import type { Choice, Id, Source } from "./sources";
import { words } from "./words";

const TYPING_MILLISECONDS = 150;

interface Props {
  attributes: Pick<JSX.IntrinsicElements["input"], "aria-label" | "required">;
  source: Source;
  app?: string;
  /** An id, or with `many` a list of them. */
  value: unknown;
  onChange: (value: unknown) => void;
  many?: boolean;
  /** Names the first value, if its id does not. */
  label?: string;
  placeholder?: string;
  icon?: LucideIcon;
}

function useChoices(source: Source, app: string, typed: string | null) {
  const [key, setKey] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setKey(typed ?? ""), typed ? TYPING_MILLISECONDS : 0);
    return () => clearTimeout(timer);
  }, [typed]);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["choices", useId(), app, key],
    queryFn: () => source(key, app),
    enabled: typed !== null,
    placeholderData: keepPreviousData,
  });
  const { choices = [], total = 0 } = data ?? {};
  const rest = total > choices.length && words.moreChoices(count(total - choices.length));
  const notice = error?.message ?? (data ? (total ? rest : common.nothingFound) : common.loading);
  return { choices, notice, isCurrent: data !== undefined && key === typed && !isPlaceholderData };
}

/** A combobox that searches on the server. */
export function Picker({ attributes, source, app = "", value, onChange, many, ...looks }: Props) {
  const [typed, setTyped] = useState<string | null>(null); // null while it is closed
  const [at, setAt] = useState(0);
  const [isEntered, setEntered] = useState(false);
  const labels = useRef(new Map([[value, looks.label]]));
  const { choices, notice, isCurrent } = useChoices(source, app, typed);
  const isOpen = typed !== null;
  const { anchor, position } = useAnchor(isOpen);
  const id = useId();
  const chosen = [value ?? []].flat() as Id[];
  const shown = many ? "" : (labels.current.get(value) ?? String(value ?? ""));

  function search(text: string | null) {
    setTyped(text);
    setAt(0);
    setEntered(false);
  }

  function choose(choice: Choice) {
    labels.current.set(choice.id, choice.label);
    onChange(many ? [...new Set([...chosen, choice.id])] : choice.id);
    search(null);
  }

  // Enter can come before the answer to what was typed.
  useEffect(() => {
    if (!isEntered || !isCurrent) return;
    setEntered(false);
    if (choices[at]) choose(choices[at]);
  });

  function onKeyDown(event: KeyboardEvent) {
    const move = (step: number) =>
      isOpen ? setAt((at + step + choices.length) % choices.length || 0) : search("");
    const whileOpen = isOpen && { Enter: () => setEntered(true), Escape: () => search(null) };
    const act = (
      { ArrowDown: () => move(1), ArrowUp: () => move(-1), ...whileOpen } as Record<string, () => void>
    )[event.key];
    if (!act || event.isComposing) return;
    event.preventDefault();
    act();
  }

  return (
    <div class="id-picker">
      <div class="id-picker-box" ref={anchor}>
        {looks.icon && <looks.icon size={14} aria-hidden />}
        <input
          {...attributes}
          role="combobox"
          autocomplete="off"
          aria-autocomplete="list"
          aria-expanded={isOpen}
          aria-controls={isOpen ? id : undefined}
          aria-activedescendant={isOpen && choices[at] ? `${id}-${at}` : undefined}
          value={typed ?? shown}
          placeholder={shown || (looks.placeholder ?? common.search)}
          onFocus={(event) => event.currentTarget.select()}
          onClick={() => isOpen || search("")}
          onInput={(event) => search(event.currentTarget.value)}
          onBlur={() => search(null)}
          onKeyDown={onKeyDown}
        />
        {shown && !attributes.required ? (
          <Button icon={X} label={words.remove(shown)} onClick={() => onChange(null)} />
        ) : (
          <ChevronsUpDown size={14} aria-hidden />
        )}
      </div>
      {isOpen && (
        <div
          class="id-picker-choices"
          id={id}
          role="listbox"
          aria-label={words.choices}
          style={position}
          onMouseDown={(event) => event.preventDefault()}
        >
          {choices.map((choice, index) => (
            <button
              type="button"
              role="option"
              key={choice.id}
              id={`${id}-${index}`}
              tabIndex={-1}
              aria-selected={index === at}
              onClick={() => choose(choice)}
              ref={(element) => {
                if (index === at) element?.scrollIntoView({ block: "nearest" });
              }}
            >
              <span>{choice.label ?? choice.id}</span> <small>{choice.note}</small>
              {chosen.includes(choice.id) && <Check size={14} aria-hidden />}
            </button>
          ))}
          {notice && (
            <button type="button" role="option" aria-selected={false} disabled>
              {notice}
            </button>
          )}
        </div>
      )}
      {many && chosen.length > 0 && (
        <ul class="id-picker-chosen">
          {chosen.map((one) => (
            <li key={one}>
              <span>{one}</span>
              <Button
                icon={X}
                label={words.remove(String(one))}
                onClick={() => onChange(chosen.filter((other) => other !== one))}
              />
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
