import { ChartColumn, ScrollText } from "lucide-preact";
import { may } from "../api/session";
import type { Section } from "../shell/pages";
import { titles } from "./titles";

export const section: Section = {
  title: () => titles.audit,
  pages: [
    {
      path: "/audit/log",
      load: () => import("./Log"),
      isOpenTo: (me) => may(me, "query_access_logs"),
      link: { href: "/audit/log", icon: ScrollText, title: () => titles.log },
    },
    { path: "/audit/log/chain", load: () => import("./Chain"), isOpenTo: (me) => may(me, "check_chain") },
    {
      path: "/audit/usage",
      load: () => import("./Usage"),
      isOpenTo: (me) => may(me, "get_usage"),
      link: { href: "/audit/usage", icon: ChartColumn, title: () => titles.usage },
    },
  ],
};
