import "./audit.css";
import { Download as DownloadIcon } from "lucide-preact";
import { useAction } from "../api/hooks";
import { may, useMe } from "../api/session";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Notices";
import { Tabs } from "../ui/Tabs";
import { titles } from "./titles";

export function LogTabs() {
  const tabs = [
    { href: "/audit/log", title: titles.log },
    { href: "/audit/log/chain", title: titles.chain },
  ];
  return may(useMe(), "check_chain") ? <Tabs label={titles.audit} tabs={tabs} /> : null;
}

/** A plain link would not do, since the gateway takes the cookie only with the console's header. */
export function Download(props: { file: string; get: () => Promise<Response>; children: string }) {
  const saving = useAction(async () => {
    const mark = props.file.endsWith(".csv") ? "\ufeff" : ""; // without it, Excel does not read UTF-8
    const href = URL.createObjectURL(new Blob([mark, await (await props.get()).blob()]));
    Object.assign(document.createElement("a"), { href, download: props.file }).click();
    URL.revokeObjectURL(href);
  });
  return (
    <>
      <Button
        icon={DownloadIcon}
        aria-busy={saving.isPending}
        onClick={() => saving.isPending || saving.mutate()}
      >
        {props.children}
      </Button>
      <Failure error={saving.error} />
    </>
  );
}
