// A hook that creates a `Display` for as long as its component is mounted.
import { useEffect, useRef, useState, type RefObject } from 'react';
import { Display, fontLoaded } from './display.js';

export function useDisplay(): [box: RefObject<HTMLDivElement | null>, display?: Display] {
  const box = useRef<HTMLDivElement>(null);
  const [display, setDisplay] = useState<Display>();
  useEffect(() => {
    let created: Display | undefined;
    void fontLoaded.then(() => {
      if (!box.current) return;
      created = new Display(box.current);
      setDisplay(created);
    });
    return () => created?.close();
  }, []);
  return [box, display];
}
