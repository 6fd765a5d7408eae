import { Link } from "wouter-preact";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { Markdown } from "../rich/Markdown";
import { Copy } from "../ui/Copy";
import { count, dollars } from "../ui/format";
import type { Answering, Entry } from "./answering";
import type { Chat } from "./chats";
import { ToolCard } from "./ToolCard";
import { words } from "./words";

const planOf = (entry?: Entry) => (entry?.role === "assistant" ? entry.pending_action : null);

export function Transcript({ chat }: { chat: Chat }) {
  const answering = chat.answering.value;
  const unstored = answering?.entries.value ?? [];
  const entries: Entry[] = [...chat.stored.value, ...(chat.has(answering?.run) ? [] : unstored)];
  // A call that was held has its result in a later turn.
  const results = new Map(
    entries.flatMap((entry) => (entry.role === "tool" ? [[entry.tool_call_id, entry]] : [])),
  );
  const turns = [...Map.groupBy(entries, (entry) => entry.run_id)];

  return (
    <div class="chat-turns" role="log" aria-label={words.messages} aria-busy={Boolean(answering)}>
      {turns.map(([run, own], at) => {
        const isRunning = run === answering?.run;
        const planAbove = planOf(turns[at - 1]?.[1].at(-1));
        return (
          <article key={run}>
            {own.map((entry, position) => {
              if (entry.role === "tool") return null;
              const plan = planOf(entry);
              // The card says all that the server's notices do, and keeps itself up to date.
              if (plan)
                return (
                  plan !== planAbove && (
                    <ApprovalCard key={plan} id={plan} onResumed={(next) => chat.resume(plan, next)} />
                  )
                );
              const calls = entry.role === "assistant" ? entry.tool_calls : [];
              return [
                <Words key={position} entry={entry} />,
                ...calls.map((call) => (
                  <ToolCard key={call.id} call={call} result={results.get(call.id)} isRunning={isRunning} />
                )),
              ];
            })}
            {!isRunning && <Footer entries={own} />}
          </article>
        );
      })}
      {answering && <Draft answering={answering} />}
    </div>
  );
}

function Words({ entry }: { entry: Entry }) {
  if (entry.role !== "assistant") return <p class="chat-question">{entry.content}</p>;
  return (
    <>
      {entry.content && <Markdown text={entry.content} />}
      {entry.finish_reason === "length" && <small>{words.cutShort}</small>}
      {entry.finish_reason === "aborted" ? (
        <small>{words.stopped}</small>
      ) : (
        entry.error && <p class="failure">{entry.error}</p>
      )}
    </>
  );
}

/** Only this reads the draft, so nothing else is drawn again as words arrive. */
function Draft({ answering }: { answering: Answering }) {
  const { text, reasoning } = answering.draft.value;
  return (
    <div class="chat-draft">
      {reasoning && (
        <details>
          <summary>{words.thinking}</summary>
          <p>{reasoning}</p>
        </details>
      )}
      {text ? (
        <Markdown text={text} streaming />
      ) : (
        <span class="chat-waiting" role="img" aria-label={words.answering} />
      )}
    </div>
  );
}

function Footer({ entries }: { entries: Entry[] }) {
  const replies = entries.filter((entry) => entry.role === "assistant" && !entry.pending_action);
  const text = replies.flatMap((reply) => reply.content || []).join("\n\n");
  const last = entries.at(-1);
  const usage = last?.turn_usage;
  if (!text && !usage) return null;
  return (
    <footer>
      {text && <Copy text={text} />}
      {usage && (
        <>
          <span>{words.tokens(count(usage.input), count(usage.output))}</span>
          {usage.cost !== null && <span>{dollars(usage.cost)}</span>}
          <Link href={`/build/runs/${last.run_id}`}>{words.timeline}</Link>
        </>
      )}
    </footer>
  );
}
