/** What IAM answers, for policies that only allow. */
export function allows(policy, { action, resource }) {
  const covers = (pattern) =>
    new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*")}$`, "s").test(resource);
  return policy.some(({ actions, resources }) => actions.includes(action) && resources.some(covers));
}
