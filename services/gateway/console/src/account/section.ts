import type { Section } from "../shell/pages";

export const section: Section = { pages: [] };
