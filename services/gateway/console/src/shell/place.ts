import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

export interface Place {
  appName?: string;
  objectName?: string;
  recordId?: string;
  viewName?: string;
}

/** What the page is about, which the ambient panel sends as its context. */
export const place = signal<Place>({});
export const isPanelOpen = signal(false);

export function usePlace({ appName, objectName, recordId, viewName }: Place) {
  useEffect(() => {
    place.value = { appName, objectName, recordId, viewName };
    return () => {
      place.value = {};
    };
  }, [appName, objectName, recordId, viewName]);
}
