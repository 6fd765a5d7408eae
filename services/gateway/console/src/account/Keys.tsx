import { KeyRound, Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { useAnswer, write } from "../api/hooks";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Badge, Empty, Loaded } from "../ui/Notices";
import { type Column, Table } from "../ui/Table";
import { toast } from "../ui/toasts";
import { ClientSettings } from "./ClientSettings";
import { KeyDialog } from "./KeyDialog";
import { words } from "./pageWords";

type Key = Shapes["ApiKey"];

export function Keys() {
  const keys = useAnswer("list_keys", {});
  const [isCreating, setCreating] = useState(false);
  const [revoking, setRevoking] = useState<Key>();
  const columns: Column<Key>[] = [
    {
      title: words.name,
      cell: (key) => (
        <>
          {key.name} {key.delegates && <Badge tone="accent">{words.frontEnd}</Badge>}
        </>
      ),
    },
    { title: words.created, cell: (key) => moment(key.createTime), class: "minor" },
    { title: words.expiresIn, cell: expiry },
  ];
  return (
    <section class="stack">
      <div class="row">
        <div class="about">
          <h2>{words.keys}</h2>
          <small>{words.aboutKeys}</small>
        </div>
        <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
          {words.newKey}
        </Button>
      </div>
      <Loaded query={keys}>
        {({ items }) =>
          items.length ? (
            <Table
              label={words.keys}
              columns={columns}
              rows={items.toSorted((a, b) => b.createTime - a.createTime)}
              keyOf={(key) => key.id}
              actions={(key) => (
                <Button icon={Trash2} label={words.revoke} onClick={() => setRevoking(key)} />
              )}
            />
          ) : (
            <div class="card">
              <Empty icon={KeyRound} title={words.noKeys} />
            </div>
          )
        }
      </Loaded>
      <details>
        <summary>{words.connect}</summary>
        <ClientSettings />
      </details>
      {isCreating && <KeyDialog onClose={() => setCreating(false)} />}
      {revoking && (
        <Confirm
          title={words.revokeThis(revoking.name)}
          verb={words.revoke}
          act={() => write("revoke_key", { id: revoking.id }).then(() => toast(words.revoked))}
          onClose={() => setRevoking(undefined)}
        >
          {words.revokeMeans}
        </Confirm>
      )}
    </section>
  );
}

function expiry({ expiresAt }: Key) {
  if (!expiresAt) return words.never;
  return expiresAt * 1000 < Date.now() ? <Badge tone="bad">{words.expired}</Badge> : moment(expiresAt);
}
