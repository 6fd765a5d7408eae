import { useState } from "preact/hooks";
import type { Arguments } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { Diagram } from "../../rich/Diagram";
import { Loaded } from "../../ui/Notices";
import { sourceOf } from "./source";
import { words } from "./words";

export function Graph({ kind, name }: Arguments<"get_workflow_outline">) {
  const outline = useAnswer("get_workflow_outline", { kind, name });
  const [top, setTop] = useState(0);
  return (
    <Loaded query={outline}>
      {({ label, parts }) => (
        <>
          <Diagram source={sourceOf(parts, top)} label={words.graph(label)} />
          {parts.length > 1 && (
            <div class="row">
              <select aria-label={words.part} onInput={(event) => setTop(event.currentTarget.selectedIndex)}>
                {parts.map((part, at) => (
                  <option key={part}>{at ? `↳ ${part.name}` : label}</option>
                ))}
              </select>
              <small>{words.legend}</small>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
