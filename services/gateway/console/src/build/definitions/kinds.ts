import { Bot, Braces, LayoutGrid, type LucideIcon, Puzzle, SearchCode, Workflow, Zap } from "lucide-preact";
import type { Shapes } from "../../api/client";

export type Kind = Shapes["Definition"]["kind"];

/** Each kind's main keys. Every other key of its schema is under "more". */
export const KINDS: Record<Kind, { icon: LucideIcon; main: string }> = {
  agent: { icon: Bot, main: "label name role instructions skills tools" },
  skill: { icon: Puzzle, main: "label name instructions tools" },
  app: { icon: LayoutGrid, main: "label name defaultAgent objects" },
  object: { icon: Braces, main: "label name fields everyone" },
  action: { icon: Zap, main: "label name objectName mode method target params set" },
  query: { icon: SearchCode, main: "label name objectName params query" },
  flow: { icon: Workflow, main: "label name inputs nodes" },
};

export const isKind = (text: string | undefined): text is Kind => Object.hasOwn(KINDS, text ?? "");

/** No definition can have this name. */
export const NEW = "new-one";

export const pathOf = (kind: Kind, name?: string) => `/build/definitions/${kind}${name ? `/${name}` : ""}`;
