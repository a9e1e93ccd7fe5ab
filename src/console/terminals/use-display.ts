// Puts a terminal in a component, for as long as that is drawn.
import { useEffect, useRef, useState, type RefObject } from 'react';
import { Display, fontLoaded } from './display.js';

export function useDisplay(): [box: RefObject<HTMLDivElement | null>, display?: Display] {
  const box = useRef<HTMLDivElement>(null);
  const [display, setDisplay] = useState<Display>();
  useEffect(() => {
    let made: Display | undefined;
    void fontLoaded.then(() => box.current && setDisplay((made = new Display(box.current))));
    return () => made?.close();
  }, []);
  return [box, display];
}
