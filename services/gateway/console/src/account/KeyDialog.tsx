import { useState } from "preact/hooks";
import type { Arguments, Shapes } from "../api/client";
import { routeOf } from "../api/document";
import { write } from "../api/hooks";
import { useMe } from "../api/session";
import { oneOf } from "../forms/Control";
import { Form, type Values } from "../forms/Form";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { common } from "../ui/words";
import { ClientSettings } from "./ClientSettings";
import { words } from "./pageWords";

const DAY = 24 * 3600;
const INITIAL = { expiresIn: 90 * DAY };

const lifetimes = () =>
  oneOf([
    ...[7, 30, 90, 365].map((days): [number, string] => [days * DAY, words.inDays(days)]),
    [null, words.never],
  ]);

export function KeyDialog({ onClose }: { onClose: () => void }) {
  const mayDelegate = useMe().tier === "super";
  const [made, setMade] = useState<Shapes["NewApiKey"]>();
  const create = (given: Values) =>
    write("create_key", { ...INITIAL, ...given } as Arguments<"create_key">).then(setMade);
  if (made) return <NewKey made={made} onClose={onClose} />;
  return (
    <Dialog title={words.newKey} onClose={onClose}>
      <Form
        schema={routeOf("create_key").body}
        fields={["name", "expiresIn", ...(mayDelegate ? ["delegates"] : [])]}
        initial={INITIAL}
        labels={words}
        hints={{ delegates: words.aboutDelegates }}
        controls={{ expiresIn: lifetimes() }}
        verb={common.create}
        onSubmit={create}
        onCancel={onClose}
      />
    </Dialog>
  );
}

function NewKey({ made, onClose }: { made: Shapes["NewApiKey"]; onClose: () => void }) {
  return (
    <Dialog title={words.yourKey} wide onClose={onClose}>
      <div class="field">
        <p>{words.shownOnce}</p>
        <Copyable text={made.key} />
      </div>
      <ClientSettings made={made} />
      <div class="buttons">
        <Button kind="primary" onClick={onClose}>
          {words.done}
        </Button>
      </div>
    </Dialog>
  );
}
