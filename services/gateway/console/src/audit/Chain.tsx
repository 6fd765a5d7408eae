import { useQuery } from "@tanstack/preact-query";
import { RefreshCw, ShieldAlert, ShieldCheck } from "lucide-preact";
import { call, type Shapes, send } from "../api/client";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { Download } from "../ui/Download";
import { count, moment } from "../ui/format";
import { Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { LogTabs } from "./LogTabs";
import { titles } from "./titles";
import { words } from "./words";

export default function Chain() {
  // It can take the server seconds, so it is not repeated whenever the window gets the focus.
  const status = useQuery({
    queryKey: ["chain"],
    queryFn: () => call("check_chain", {}),
    refetchOnWindowFocus: false,
  });
  const again = (
    <Button
      icon={RefreshCw}
      aria-busy={status.isFetching}
      onClick={() => status.refetch({ cancelRefetch: false })}
    >
      {words.checkAgain}
    </Button>
  );
  return (
    <Page title={titles.chain} actions={again}>
      <LogTabs />
      <Loaded query={status}>
        {(found) => (
          <div class="stack audit-chain">
            <Verdict {...found} at={status.dataUpdatedAt / 1000} />
            <section class="card stack">
              <h2>{words.offline}</h2>
              <p class="muted">{words.offlineHelp}</p>
              <Labelled name={words.publicKey} text={found.key} />
              <Labelled name={words.command} text="deputy audit verify log.jsonl --key KEY" />
              <div class="row">
                <Download file="log.jsonl" get={() => send("export_log", {})}>
                  {words.downloadLog}
                </Download>
              </div>
            </section>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Verdict({
  problem,
  entries,
  checked,
  checkedFrom,
  head,
  at,
}: Omit<Shapes["ChainStatus"], "key"> & { at: number }) {
  const isWhole = checked >= entries;
  const Icon = problem ? ShieldAlert : ShieldCheck;
  const range = words.checkedPart(count(checkedFrom), count(checkedFrom + checked - 1));
  return (
    <section class="card stack" aria-live="polite">
      <h2 class={`audit-verdict ${problem ? "broken" : isWhole ? "whole" : ""}`}>
        <Icon size={20} aria-hidden />
        {problem ? words.broken : isWhole ? words.verifies : words.partVerifies}
      </h2>
      <p>{problem ?? (isWhole ? words.checkedAll : range)}</p>
      <small>{words.entriesAt(count(entries), moment(at))}</small>
      {head && <Labelled name={words.head} text={head} />}
    </section>
  );
}

function Labelled({ name, text }: { name: string; text: string }) {
  return (
    <div class="field">
      <h3>{name}</h3>
      <Copyable text={text} />
    </div>
  );
}
