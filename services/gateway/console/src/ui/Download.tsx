import { Download as DownloadIcon } from "lucide-preact";
import { useAction } from "../api/hooks";
import { Button } from "./Button";
import { Failure } from "./Notices";

const KEEP_SECONDS = 60;

interface Props {
  file: string;
  get: () => Promise<Response>;
  /** Throws if the file is not whole. One that fails midway has already been answered with 200. */
  check?: (content: Blob) => Promise<void>;
  children: string;
}

/** A plain link would not do, since the gateway takes the cookie only with the console's header. */
export function Download(props: Props) {
  const saving = useAction(async () => {
    const content = await (await props.get()).blob();
    await props.check?.(content);
    const mark = props.file.endsWith(".csv") ? "\ufeff" : ""; // without it, Excel does not read UTF-8
    const href = URL.createObjectURL(new Blob([mark, content]));
    Object.assign(document.createElement("a"), { href, download: props.file }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_SECONDS * 1000);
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
