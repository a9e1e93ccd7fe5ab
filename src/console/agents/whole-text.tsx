// The whole of a prompt, or of a tool's input or output, of which events have only the start.
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { download } from '../parts/download.js';
import { size } from '../parts/format.js';
import { Answer } from '../parts/states.js';
import { useAction, useQuery, useVisit } from '../state/visit.js';

interface Props {
  sessionId: string;
  itemId: string;
  part: 'input' | 'output';
  children: (text: string) => ReactNode;
}

/** It shows one read's worth, and offers the rest as a file. */
export function WholeText({ children, ...params }: Props): ReactNode {
  const { client } = useVisit();
  const [run, busy] = useAction();
  const query = useQuery('agent.toolResult', params);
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
    <Answer to={query} what={`its ${params.part}`}>
      {({ data, byteLength }) => (
        <>
          {children(new TextDecoder().decode(data))}
          {data.length < byteLength && (
            <div className="line">
              <strong>This is only the first {size(data.length)}.</strong>
              <Button icon={Download} busy={busy} onClick={() => run(save)}>
                Download all {size(byteLength)}
              </Button>
            </div>
          )}
        </>
      )}
    </Answer>
  );
}
