import crypto from "node:crypto";

// Finds out whether a function asks the clock or a source of randomness.

const UNSTEADY: readonly (readonly [label: string, owner: object, member: string])[] = [
  ["Math.random()", Math, "random"],
  ["Date.now()", Date, "now"],
  ["new Date()", globalThis, "Date"],
  ["performance.now()", performance, "now"],
  ["crypto.randomUUID()", globalThis.crypto, "randomUUID"],
  ["crypto.randomUUID()", crypto, "randomUUID"],
  ["crypto.randomBytes()", crypto, "randomBytes"],
];

/** The call that is being spied on. */
let current: { called?: string } | undefined;

export function outsideSpies<T>(call: () => T): T {
  const outer = current;
  current = undefined;
  try {
    return call();
  } finally {
    current = outer;
  }
}

/** The spies stand only while the call runs, which is synchronous, so no other code meets them. */
export function spiedOn<T>(call: () => T): { result: T; called: string | undefined } {
  const outer = current;
  const own: { called?: string } = {};
  current = own;
  const restores = UNSTEADY.map(([label, owner, member]) => {
    const original = Reflect.get(owner, member) as new (...args: unknown[]) => object;
    const note = (): void => {
      if (current) current.called = label;
    };
    const spy: typeof original = new Proxy(original, {
      apply(target, self, args): unknown {
        note();
        return Reflect.apply(target, self, args);
      },
      construct(target, args, made): object {
        if (args.length === 0) note();
        return Reflect.construct(target, args, made === spy ? target : made);
      },
    });
    const wasOwn = Object.hasOwn(owner, member);
    Reflect.set(owner, member, spy);
    return (): boolean => (wasOwn ? Reflect.set(owner, member, original) : Reflect.deleteProperty(owner, member));
  });
  try {
    const result = call();
    return { result, called: own.called };
  } finally {
    for (const restore of restores) restore();
    current = outer;
  }
}
