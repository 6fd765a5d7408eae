import type { LucideIcon } from "lucide-preact";
import type { ComponentType } from "preact";
import type { Me } from "../api/session";

export interface PageEntry {
  /** A wouter pattern. A page reads its parameters with `useParams`. */
  path: string;
  load: () => Promise<{ default: ComponentType }>;
  isOpenTo?: (me: Me) => boolean;
  link?: { href: string; icon: LucideIcon; title: () => string; badge?: ComponentType };
}

/** One feature's pages, and its part of the navigation. */
export interface Section {
  title?: () => string;
  pages: PageEntry[];
  /** Links that depend on what the server holds, such as one for each app. */
  links?: ComponentType;
}
