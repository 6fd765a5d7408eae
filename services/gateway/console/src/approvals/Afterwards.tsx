import { signal } from "@preact/signals";
import { Eye, Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { useAction, write } from "../api/hooks";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { Confirm } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Failure } from "../ui/Notices";
import { Summary } from "./Effects";
import type { Plan } from "./plans";
import { words } from "./words";

// By plan. The server tells them once, so they must outlive a card that the chat draws anew.
const revealed = signal<Record<string, Shapes["RevealedPassword"][] | undefined>>({});

function show(id: string, passwords?: Shapes["RevealedPassword"][]) {
  revealed.value = { ...revealed.value, [id]: passwords };
}

export function Afterwards({ plan }: { plan: Plan }) {
  const { id, can } = plan;
  const [isUndoing, setUndoing] = useState(false);
  const [undone, setUndone] = useState<Shapes["Undone"]>();
  const reveal = useAction(async () => show(id, (await write("reveal_pending_action", { id })).items));
  const passwords = revealed.value[id];
  return (
    <>
      {plan.rejection_reason && <blockquote>{plan.rejection_reason}</blockquote>}
      <Failure error={plan.error ? new Error(plan.error) : reveal.error} />
      {passwords && (
        <div class="aftermath">
          {passwords.map((item) => (
            <div class="field" key={item.id}>
              <strong>
                {passwords.length > 1 ? words.passwordOf(ownerOf(item.tool_input)) : words.newPassword}
              </strong>
              <Copyable text={item.password} />
            </div>
          ))}
          <div class="row">
            <Button onClick={() => show(id)}>{words.hide}</Button>
            <small>{words.shownOnce}</small>
          </div>
        </div>
      )}
      {plan.undone_at && (
        <div class="aftermath" role="status">
          <strong>{words.undoneAt(moment(plan.undone_at))}</strong>
          {undone && <Summary lines={undone.summary} />}
          {undone?.notRestored.length ? (
            <p class="caution">{words.notRestored(undone.notRestored.join(", "))}</p>
          ) : null}
        </div>
      )}
      {(can.reveal || can.undo) && (
        <div class="row">
          {can.reveal && !passwords && (
            <Button kind="primary" icon={Eye} disabled={reveal.isPending} onClick={() => reveal.mutate()}>
              {words.reveal}
            </Button>
          )}
          {can.undo && (
            <Button icon={Undo2} onClick={() => setUndoing(true)}>
              {words.undo}
            </Button>
          )}
        </div>
      )}
      {isUndoing && (
        <Confirm
          title={words.undoThis}
          verb={words.undo}
          act={() => write("undo_plan", { id }).then(setUndone)}
          onClose={() => setUndoing(false)}
        >
          {words.undoMeans}
        </Confirm>
      )}
    </>
  );
}

function ownerOf(given: unknown) {
  const { username, id } = given as Record<string, unknown>;
  return String(username ?? `#${id}`);
}
