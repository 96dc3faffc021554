/** The store as it looks while its listings lag: they leave out the objects and folders that `isHidden` picks. */
export function laggingStore(store, isHidden) {
  return {
    ...store,
    async list(folder, options) {
      const page = await store.list(folder, options);
      const objects = page.objects.filter(({ location }) => !isHidden(location));
      return { ...page, objects, folders: page.folders.filter((location) => !isHidden(location)) };
    },
  };
}
