// The gateway's OpenAPI document, from which routes and forms are read as the console runs.

import { common } from "../ui/words";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  $defs?: Record<string, Schema>;
}

interface Described {
  operationId: string;
  parameters?: { name: string; schema: Schema }[];
  requestBody?: { content: Record<string, { schema: Schema }> };
}

interface Document {
  paths: Record<string, Record<string, Described>>;
  components: { schemas: Record<string, Schema> };
}

const routes = new Map<string, { method: string; path: string; body: Schema }>();

export async function loadDocument() {
  if (routes.size) return;
  const response = await fetch("/openapi.json").catch(() => undefined);
  if (!response?.ok) throw new Error(common.unreachable);
  const { paths, components }: Document = await response.json();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters = [], requestBody }] of Object.entries(methods)) {
      const query = method === "get" && {
        properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
      };
      const body = {
        ...query,
        ...requestBody?.content["application/json"]?.schema,
        $defs: components.schemas,
      };
      routes.set(operationId, { method: method.toUpperCase(), path, body });
    }
  }
}

export function routeOf(name: string) {
  const route = routes.get(name);
  if (!route) throw new Error(`The server has no operation ${name}.`);
  return route;
}
