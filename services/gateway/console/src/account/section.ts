import { CircleUser } from "lucide-preact";
import { queries } from "../api/hooks";
import type { Me } from "../api/session";
import type { Section } from "../shell/pages";

function name() {
  const user = queries.getQueryData<Me>(["session"])?.user;
  return user?.nickname || user?.username || "";
}

export const section: Section = {
  pages: [
    {
      path: "/account",
      load: () => import("./Account"),
      link: { href: "/account", icon: CircleUser, title: name },
    },
  ],
};
