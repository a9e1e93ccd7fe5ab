// Shows a stored item as text, and offers a download if it is too long for the page.
import { Download } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { download } from '../components/download.js';
import { formatBytes } from '../components/format.js';
import { QueryView } from '../components/states.js';
import { useAction, useApp, type Query } from '../state/hooks.js';
import { readItem, useItem, type ItemBytes, type ItemName } from './stored-item.js';

export function DownloadItem({
  name,
  fileName,
  children,
}: {
  name: ItemName;
  fileName: string;
  children: ReactNode;
}): ReactNode {
  const { client } = useApp();
  const [run, busy] = useAction();
  const save = async (): Promise<void> =>
    download(fileName, [(await readItem(client, name, Infinity)).bytes]);
  return (
    <Button icon={Download} busy={busy} onClick={() => run('Download', save)}>
      {children}
    </Button>
  );
}

interface TextProps {
  name: ItemName;
  children: (text: string) => ReactNode;
}

export function ItemText({
  name,
  item,
  children,
}: TextProps & { item: Query<ItemBytes> }): ReactNode {
  const text = useMemo(() => new TextDecoder().decode(item.data?.bytes), [item.data]);
  return (
    <QueryView to={item} what={`its ${name.part}`}>
      {({ bytes, byteLength }) => (
        <>
          {children(text)}
          {bytes.length < byteLength && (
            <div className="line wraps">
              <span className="caution">This is only the first {formatBytes(bytes.length)}.</span>
              <DownloadItem name={name} fileName={`${name.itemId}-${name.part}.txt`}>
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
  ...name
}: ItemName & Pick<TextProps, 'children'> & { whole?: string }): ReactNode {
  const item = useItem(whole === undefined ? name : undefined);
  return whole === undefined ? <ItemText {...{ name, item, children }} /> : children(whole);
}
