// Shows a stored item as text, and offers a download if it is too long for the page.
import { Download } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { download } from '../components/download.js';
import { formatBytes } from '../components/format.js';
import { QueryView } from '../components/states.js';
import { useAction, useApp, type Query } from '../state/hooks.js';
import { readItem, useItem, type ItemBytes, type ItemRef } from './stored-item.js';

export function DownloadItem({
  itemRef,
  fileName,
  children,
}: {
  itemRef: ItemRef;
  fileName: string;
  children: ReactNode;
}): ReactNode {
  const { client } = useApp();
  const [run, busy] = useAction();
  const save = async (): Promise<void> =>
    download(fileName, [(await readItem(client, itemRef, Infinity)).bytes]);
  return (
    <Button icon={Download} busy={busy} onClick={() => run('Download', save)}>
      {children}
    </Button>
  );
}

interface TextProps {
  itemRef: ItemRef;
  children: (text: string) => ReactNode;
}

export function ItemText({
  itemRef,
  item,
  children,
}: TextProps & { item: Query<ItemBytes> }): ReactNode {
  const text = useMemo(() => new TextDecoder().decode(item.data?.bytes), [item.data]);
  return (
    <QueryView to={item} what={`its ${itemRef.part}`}>
      {({ bytes, byteLength }) => (
        <>
          {children(text)}
          {bytes.length < byteLength && (
            <div className="line wraps">
              <span className="caution">This is only the first {formatBytes(bytes.length)}.</span>
              <DownloadItem itemRef={itemRef} fileName={`${itemRef.itemId}-${itemRef.part}.txt`}>
                Download all {formatBytes(byteLength)}
              </DownloadItem>
            </div>
          )}
        </>
      )}
    </QueryView>
  );
}

/** Pass `whole` if an event already carried the full text. Otherwise the text is fetched. */
export function FullText({
  whole,
  children,
  ...itemRef
}: ItemRef & Pick<TextProps, 'children'> & { whole?: string }): ReactNode {
  const item = useItem(whole === undefined ? itemRef : undefined);
  return whole === undefined ? <ItemText {...{ itemRef, item, children }} /> : children(whole);
}
