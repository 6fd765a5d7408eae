import "./memory.css";
import { Brain, Pencil, Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { useAnswer, write } from "../api/hooks";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { SearchBox, useFilters } from "../ui/filters";
import { moment } from "../ui/format";
import { Badge, Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { CATEGORIES, MemoryDialog } from "./MemoryDialog";
import { names } from "./pages";
import { words } from "./words";

type Memory = Shapes["Memory"];

const ALL = 10_000;

export default function Memories() {
  const query = useAnswer("list_memories", { limit: ALL });
  const [isAdding, setAdding] = useState(false);
  const actions = (
    <>
      {Boolean(query.data?.total) && <SearchBox />}
      <Button kind="primary" icon={Plus} onClick={() => setAdding(true)}>
        {words.add}
      </Button>
    </>
  );
  return (
    <Page title={names.memory} actions={actions}>
      <div class="narrow">
        <Loaded query={query}>
          {({ memories }) =>
            memories.length ? (
              <Groups memories={memories} />
            ) : (
              <Empty icon={Brain} title={words.none}>
                {words.willLearn}
              </Empty>
            )
          }
        </Loaded>
      </div>
      {isAdding && <MemoryDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}

function Groups({ memories }: { memories: Memory[] }) {
  const sought = useFilters().filters.key?.toLowerCase() ?? "";
  const found = memories.filter((memory) => memory.content.toLowerCase().includes(sought));
  return (
    <div class="memories">
      <p class="muted">{found.length ? words.about : common.nothingFound}</p>
      {CATEGORIES.map((category) => {
        const group = found.filter((memory) => memory.category === category);
        return (
          group.length > 0 && (
            <section key={category} aria-label={words[category]}>
              <h2>
                {words[category]} <Badge>{group.length}</Badge>
              </h2>
              <ul class="card">
                {group.map((memory) => (
                  <Entry key={memory.id} memory={memory} />
                ))}
              </ul>
            </section>
          )
        );
      })}
    </div>
  );
}

function Entry({ memory }: { memory: Memory }) {
  const [doing, setDoing] = useState<"edit" | "delete">();
  const close = () => setDoing(undefined);
  const forget = () => write("delete_memory", { id: memory.id }).then(() => toast(common.deleted));
  return (
    <li>
      <div>
        <p>{memory.content}</p>
        <small>
          {sourceOf(memory)} · {moment(memory.updateTime)}
        </small>
      </div>
      <Button icon={Pencil} label={common.edit} onClick={() => setDoing("edit")} />
      <Button icon={Trash2} label={common.delete} onClick={() => setDoing("delete")} />
      {doing === "edit" && <MemoryDialog memory={memory} onClose={close} />}
      {doing === "delete" && (
        <Confirm title={words.forget} act={forget} onClose={close}>
          {memory.content}
        </Confirm>
      )}
    </li>
  );
}

function sourceOf({ source, sessionTitle }: Memory) {
  if (source === "manual") return words.manual;
  return sessionTitle ? words.learnedIn(sessionTitle) : words.learned;
}
