// Lets files be dropped on the Files tab, and tracks the directory that they would go to.
import { useState, type ComponentProps, type DragEvent } from 'react';
import { directoryOfRow } from './file-rows.js';
import { ROOT } from './paths.js';
import { droppedFiles, type Uploads } from './uploads.js';

interface FileDrop {
  /** Set while files are dragged over the tab. */
  directory?: string;
  handlers: Pick<ComponentProps<'div'>, 'onDragOver' | 'onDragLeave' | 'onDrop'>;
}

/** Files go to the row that they land on, to the root below the last row, and else to `fallback`. */
export function useFileDrop(fallback: string, upload: Uploads['start']): FileDrop {
  const [directory, setDirectory] = useState<string>();
  const directoryAt = ({ target }: DragEvent): string => {
    if (!(target instanceof Element) || !target.closest('.tree')) return fallback;
    const id = target.closest<HTMLElement>('[role=treeitem]')?.dataset.id;
    return id === undefined ? ROOT : directoryOfRow(id);
  };
  const accept = (event: DragEvent): boolean => {
    const hasFiles = event.dataTransfer.types.includes('Files');
    if (hasFiles) event.preventDefault();
    return hasFiles;
  };
  return {
    directory,
    handlers: {
      onDragOver(event) {
        if (accept(event)) setDirectory(directoryAt(event));
      },
      onDragLeave({ currentTarget, relatedTarget }) {
        if (!(relatedTarget instanceof Node && currentTarget.contains(relatedTarget)))
          setDirectory(undefined);
      },
      onDrop(event) {
        setDirectory(undefined);
        if (accept(event)) upload(directoryAt(event), droppedFiles(event.dataTransfer));
      },
    },
  };
}
