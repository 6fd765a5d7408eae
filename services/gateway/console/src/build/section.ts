import { Activity, BookOpen, Bot, Workflow } from "lucide-preact";
import { may } from "../api/session";
import type { Section } from "../shell/pages";
import { titles } from "./titles";

export const section: Section = {
  title: () => titles.build,
  pages: [
    {
      path: "/build/definitions/:kind?",
      load: () => import("./definitions/ListPage"),
      isOpenTo: (me) => may(me, "list_metadata"),
      link: { href: "/build/definitions", icon: Bot, title: () => titles.definitions },
    },
    {
      path: "/build/definitions/:kind/:name",
      load: () => import("./definitions/EditPage"),
      isOpenTo: (me) => may(me, "describe_metadata"),
    },
    {
      path: "/build/knowledge",
      load: () => import("./knowledge/IndexesPage"),
      isOpenTo: (me) => may(me, "list_indexes"),
      link: { href: "/build/knowledge", icon: BookOpen, title: () => titles.knowledge },
    },
    {
      path: "/build/knowledge/:index",
      load: () => import("./knowledge/IndexPage"),
      isOpenTo: (me) => may(me, "list_documents"),
    },
    {
      path: "/build/workflows",
      load: () => import("./workflows/WorkflowsPage"),
      isOpenTo: (me) => may(me, "list_workflows"),
      link: { href: "/build/workflows", icon: Workflow, title: () => titles.workflows },
    },
    {
      path: "/build/runs",
      load: () => import("./runs/RunsPage"),
      link: { href: "/build/runs", icon: Activity, title: () => titles.runs },
    },
    { path: "/build/runs/:id", load: () => import("./runs/RunPage") },
  ],
};
