// The whole of a prompt, or of a tool's input or output, of which events have only the start.
import type { Result } from 'holdfast/browser';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { download } from '../parts/download.js';
import { size } from '../parts/format.js';
import { Answer } from '../parts/states.js';
import { useAction, useQuery, useVisit } from '../state/visit.js';

interface Named {
  sessionId: string;
  itemId: string;
  part: 'input' | 'output';
}

/** Offers as a file what did not fit the `first` read. */
export function Rest({
  params,
  first,
}: {
  params: Named;
  first: Result<'agent.toolResult'>;
}): ReactNode {
  const { client } = useVisit();
  const [run, busy] = useAction();
  if (first.data.length >= first.byteLength) return null;
  const save = async (): Promise<void> => {
    const parts: Uint8Array[] = [];
    for (let offset = 0, more = true; more;) {
      const { data, range, byteLength } = await client.call('agent.toolResult', {
        ...params,
        offset,
      });
      parts.push(data);
      [offset, more] = [range.end, data.length > 0 && range.end < byteLength];
    }
    download(`${params.itemId}-${params.part}.txt`, parts);
  };
  return (
    <div className="line wraps">
      <span className="caution">This is only the first {size(first.data.length)}.</span>
      <Button icon={Download} busy={busy} onClick={() => run(save)}>
        Download all {size(first.byteLength)}
      </Button>
    </div>
  );
}

export function WholeText({
  children,
  ...params
}: Named & { children: (text: string) => ReactNode }): ReactNode {
  return (
    <Answer to={useQuery('agent.toolResult', params)} what={`its ${params.part}`}>
      {(first) => (
        <>
          {children(new TextDecoder().decode(first.data))}
          <Rest params={params} first={first} />
        </>
      )}
    </Answer>
  );
}
