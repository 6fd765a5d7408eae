import type { LucideIcon } from "lucide-preact";
import type { JSX } from "preact";

type Props = Omit<JSX.IntrinsicElements["button"], "icon" | "label"> & {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
};

export function Button({ kind, icon: Icon, label, children, ...rest }: Props) {
  const classes = `button ${kind ?? (children ? "" : "quiet")} ${children ? "" : "icon-only"}`;
  return (
    <button type="button" aria-label={label} title={label} {...rest} class={`${classes} ${rest.class ?? ""}`}>
      {Icon && <Icon size={16} aria-hidden />}
      {children}
    </button>
  );
}
