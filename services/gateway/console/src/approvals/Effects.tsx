import type { Shapes } from "../api/client";
import { Code } from "../rich/Code";
import { Markdown } from "../rich/Markdown";
import { count } from "../ui/format";
import { Badge } from "../ui/Notices";
import type { Plan } from "./plans";
import { RowDiff } from "./RowDiff";
import { words } from "./words";

const FEW_ROWS = 2;
const ACCESS_LINE = /^\d+ (person|people) (gain|lose)s? `([^`]*)` in `([^`]*)`/;

export function Summary({ lines }: { lines: string[] }) {
  return <Markdown text={lines.map((line) => `- ${line}`).join("\n")} />;
}

/** What a plan does, as the server found by trying it. */
export function Effects({ plan: { preview, calls, status } }: { plan: Plan }) {
  const { summary, access, changes, total } = preview;
  function isInTable(line: string) {
    const [permission, app] = ACCESS_LINE.exec(line)?.slice(3) ?? [];
    return access.some((shift) => shift.permID === permission && shift.appID === app);
  }
  return (
    <>
      <Summary lines={summary.filter((line) => !isInTable(line))} />
      {access.length > 0 && <Access shifts={access} />}
      <div>
        {total > 0 && (
          <details
            open={
              status === "pending" &&
              total <= FEW_ROWS &&
              changes.every((row) => row.action === "change" && row.after)
            }
          >
            <summary>{words.rows(count(total))}</summary>
            <div class="stack">
              {changes.map((row, index) => (
                <RowDiff key={index} row={row} />
              ))}
              {total > changes.length && <small>{words.more(count(total - changes.length))}</small>}
            </div>
          </details>
        )}
        <details>
          <summary>{words.calls(count(calls.length))}</summary>
          <div class="stack">
            {calls.map((call) => (
              <div class="field" key={call.id}>
                <code>{call.tool_name}</code>
                <Code text={JSON.stringify(call.tool_input, null, 2)} language="json" />
              </div>
            ))}
          </div>
        </details>
      </div>
    </>
  );
}

/** Gains come first, since they are what a long list must not hide. */
function Access({ shifts }: { shifts: Shapes["AccessShift"][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
    <ul class="shifts" aria-label={words.access} tabIndex={0}>
      {(["gain", "lose"] as const).flatMap((way) =>
        shifts
          .filter((shift) => shift[way].length)
          .map(({ appID, permID, [way]: names, [`${way}Total` as const]: total }) => (
            <li key={[way, appID, permID]}>
              <Badge tone={way === "gain" ? "good" : "bad"}>{words[way](total)}</Badge>{" "}
              <span>
                <code>{permID}</code> <small>{appID}</small>
              </span>{" "}
              <span>
                {names.join(", ")} {total > names.length && words.more(count(total - names.length))}
              </span>
            </li>
          )),
      )}
    </ul>
  );
}
