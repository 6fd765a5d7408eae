import type { Section } from "../shell/pages";
import { AppLinks } from "./AppLinks";

export const section: Section = {
  pages: [{ path: "/apps/:app/:object?/:record?", load: () => import("./AppPage") }],
  links: AppLinks,
};
