import { useInfiniteQuery } from "@tanstack/preact-query";
import { Pencil, SquarePen, Trash2, WandSparkles } from "lucide-preact";
import { Link } from "wouter-preact";
import { call, type Shapes } from "../api/client";
import { useAction, write } from "../api/hooks";
import { Button } from "../ui/Button";
import { moment } from "../ui/format";
import { Failure, Loaded } from "../ui/Notices";
import { common } from "../ui/words";
import { chatNumbered } from "./chats";
import type { Change } from "./SessionDialog";
import { words } from "./words";

const PAGE_SIZE = 30;
const DAY = 86_400_000;
type Session = Shapes["Conversation"];

interface Props {
  current: number;
  onLeave: () => void;
  onChange: (change: Change) => void;
}

export function Sessions(props: Props) {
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
      <Link class="button" href="/ai/chat" onClick={props.onLeave}>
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
                    <Row key={session.id} session={session} {...props} />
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

function Row({ session, current, onLeave, onChange }: Props & { session: Session }) {
  const { id } = session;
  const [title, chat] = [session.title || words.untitled, chatNumbered(id)];
  const naming = useAction(async () => chat.retitle((await write("title_conversation", { id })).title));
  return (
    <li aria-busy={naming.isPending}>
      <Link
        href={`/ai/chat/${id}`}
        aria-current={id === current ? "page" : undefined}
        title={`${title}\n${moment(session.updated_at)}`}
        onClick={onLeave}
      >
        {chat.answering.value && <span class="chat-waiting" aria-hidden />}
        {title}
      </Link>
      <span class="chat-session-actions">
        <Button
          icon={WandSparkles}
          label={words.autoRename}
          aria-busy={naming.isPending}
          onClick={() => naming.isPending || naming.mutate()}
        />
        <Button icon={Pencil} label={words.rename} onClick={() => onChange({ kind: "rename", session })} />
        <Button icon={Trash2} label={common.delete} onClick={() => onChange({ kind: "delete", session })} />
      </span>
      <Failure error={naming.error} />
    </li>
  );
}
