/** A file with the folders that it was found in, which tell a take's subject. */
export type ChosenFile = { file: File; path: string };

const DATA_FILE_NAME =
  /^[^.].*(\d\.txt|\.(npz|npy|cdf|h5|hdf5|pkl|pickle|json|csv|xml|zip|tgz|mp4|mov|avi|mkv|webm))$/i;

/** What was dropped, with the data files in any folders. */
export async function droppedFiles(transfer: DataTransfer): Promise<ChosenFile[]> {
  // The items are readable only until the first await.
  const items = Array.from(transfer.items, (item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found = items.map(({ entry, file }) =>
    entry?.isDirectory ? dataFilesIn(entry as FileSystemDirectoryEntry) : file ? [{ file, path: file.name }] : [],
  );
  return (await Promise.all(found)).flat();
}

async function dataFilesIn(folder: FileSystemDirectoryEntry): Promise<ChosenFile[]> {
  const reader = folder.createReader();
  const found: ChosenFile[] = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found;
    for (const entry of entries) {
      if (entry.isDirectory) found.push(...(await dataFilesIn(entry as FileSystemDirectoryEntry)));
      else if (DATA_FILE_NAME.test(entry.name)) {
        const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
        found.push({ file, path: entry.fullPath.slice(1) });
      }
    }
  }
}
