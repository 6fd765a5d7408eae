import { Inbox } from "lucide-preact";
import type { PageEntry } from "../shell/pages";
import { translated } from "../ui/translate";
import { WaitingCount } from "./WaitingCount";

export const names = translated({ approvals: ["Approvals", "审批", "承認"] });

export const pages: PageEntry[] = [
  {
    path: "/ai/approvals",
    load: () => import("./Inbox"),
    link: { href: "/ai/approvals", icon: Inbox, title: () => names.approvals, badge: WaitingCount },
  },
];
