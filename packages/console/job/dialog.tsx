import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Operation } from "./operation.ts";
import { OutcomeLine } from "./outcome.tsx";

interface DialogProps {
  readonly operation: Operation;
  readonly title: ComponentChildren;
  readonly confirm: string;
  /** It cannot be undone, so a stray Enter must not confirm it. */
  readonly grave?: boolean;
  readonly onConfirm: (field: (name: string) => string | undefined) => void;
  readonly children: ComponentChildren;
}

export function Dialog({ operation, title, confirm, grave, onConfirm, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    if (grave) element?.querySelector("button")?.focus();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, [grave]);
  const dismiss = (): void => operation.ask(undefined);
  return (
    <dialog ref={dialog} aria-labelledby="question" onCancel={dismiss}>
      <form
        class="form"
        onSubmit={(event) => {
          event.preventDefault();
          const fields = new FormData(event.currentTarget);
          if (!operation.busy) onConfirm((name) => fields.get(name)?.toString().trim() || undefined);
        }}
      >
        <h2 id="question">{title}</h2>
        {children}
        <OutcomeLine outcome={operation.outcome} />
        <footer>
          <button type="button" onClick={dismiss}>
            {operation.busy ? "Close" : "Go back"}
          </button>
          <button type="submit" class={grave ? "grave" : "primary"} aria-disabled={operation.busy}>
            {confirm}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
