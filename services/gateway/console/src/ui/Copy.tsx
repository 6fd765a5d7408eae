import { Copy as CopyIcon } from "lucide-preact";
import { Button } from "./Button";
import { toast } from "./toasts";
import { common } from "./words";

export function Copy({ text }: { text: string }) {
  if (!navigator.clipboard) return null; // browsers offer it only over HTTPS and on loopback
  const copy = () => navigator.clipboard.writeText(text).then(() => toast(common.copied));
  return <Button icon={CopyIcon} label={common.copy} onClick={copy} />;
}

/** A key, a password or a setting, to be copied whole. */
export function Copyable({ text }: { text: string }) {
  return (
    <div class="copyable">
      <pre>{text}</pre>
      <Copy text={text} />
    </div>
  );
}
