import { useInfiniteQuery } from "@tanstack/preact-query";
import { Pencil, SquarePen, Trash2, WandSparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { call, type Shapes } from "../api/client";
import { useAction, write } from "../api/hooks";
import { OperationForm } from "../forms/Form";
import { Button } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Failure, Loaded } from "../ui/Notices";
import { common } from "../ui/words";
import { chatNumbered } from "./chats";
import { words } from "./words";

const PAGE_SIZE = 30;
const DAY = 86_400_000;
type Session = Shapes["Conversation"];

export function Sessions({ current, onLeave }: { current: number; onLeave: () => void }) {
  const list = useInfiniteQuery({
    queryKey: ["list_conversations", "pages"],
    queryFn: ({ pageParam }) => call("list_conversations", { page: pageParam, limit: PAGE_SIZE }),
    initialPageParam: 1,
    getNextPageParam: ({ total }, { length }) => (length * PAGE_SIZE < total ? length + 1 : null),
    // One that moved to the top between two pages is in both.
    select: ({ pages }) => [...new Map(pages.flatMap(({ items }) => items).map((s) => [s.id, s])).values()],
  });
  return (
    <nav class="chat-sessions" aria-label={words.chats}>
      <Link class="button" href="/ai/chat" onClick={onLeave}>
        <SquarePen size={16} aria-hidden />
        {words.newChat}
      </Link>
      <div>
        <Loaded query={list}>
          {(sessions) =>
            sessions.length ? (
              [...Map.groupBy(sessions, age)].map(([when, group]) => (
                <ul key={when} aria-label={words[when]} data-title={words[when]}>
                  {group.map((session) => (
                    <Row
                      key={session.id}
                      session={session}
                      isCurrent={session.id === current}
                      onLeave={onLeave}
                    />
                  ))}
                </ul>
              ))
            ) : (
              <p class="muted">{words.noChats}</p>
            )
          }
        </Loaded>
        {list.hasNextPage && (
          <Button kind="quiet" disabled={list.isFetchingNextPage} onClick={() => list.fetchNextPage()}>
            {words.more}
          </Button>
        )}
      </div>
    </nav>
  );
}

function age({ updated_at }: Session) {
  const beforeToday = new Date().setHours(0, 0, 0, 0) - Date.parse(updated_at);
  return beforeToday <= 0 ? "today" : beforeToday <= 7 * DAY ? "lastWeek" : "older";
}

function Row({ session, isCurrent, onLeave }: { session: Session; isCurrent: boolean; onLeave: () => void }) {
  const { id } = session;
  const title = session.title || words.untitled;
  const [, navigate] = useLocation();
  const [asking, setAsking] = useState<"title" | "delete">();
  const close = () => setAsking(undefined);
  const naming = useAction(async () => renamed(await write("title_conversation", { id })));

  function renamed(answer: { title: string }) {
    chatNumbered(id).retitle(answer.title);
    close();
  }

  async function remove() {
    await write("delete_conversation", { id });
    chatNumbered(id).forget();
    if (isCurrent) navigate("/ai/chat", { replace: true });
  }

  return (
    <li aria-busy={naming.isPending}>
      <Link
        href={`/ai/chat/${id}`}
        aria-current={isCurrent ? "page" : undefined}
        title={`${title}\n${moment(session.updated_at)}`}
        onClick={onLeave}
      >
        {title}
      </Link>
      <span class="chat-session-actions">
        <Button
          icon={WandSparkles}
          label={words.autoRename}
          aria-busy={naming.isPending}
          onClick={() => naming.isPending || naming.mutate()}
        />
        <Button icon={Pencil} label={words.rename} onClick={() => setAsking("title")} />
        <Button icon={Trash2} label={common.delete} onClick={() => setAsking("delete")} />
      </span>
      <Failure error={naming.error} />
      {asking === "title" && (
        <Dialog title={words.rename} onClose={close}>
          <OperationForm
            operation="update_conversation"
            fixed={{ id }}
            fields={["title"]}
            initial={{ title: session.title }}
            labels={words}
            onDone={renamed}
            onCancel={close}
          />
        </Dialog>
      )}
      {asking === "delete" && (
        <Confirm title={words.deleteChat} act={remove} onClose={close}>
          {words.deleting(title)}
        </Confirm>
      )}
    </li>
  );
}
