// The web console's entry point.
import { createRoot } from 'react-dom/client';
import { LoginGate } from './app/login-gate.js';
import { guardGestures } from './app/gesture-guard.js';
import { publishVisibleArea } from './components/visible-area.js';
import './styles/index.css';

guardGestures();
publishVisibleArea();

const root = document.getElementById('root');
if (root) createRoot(root).render(<LoginGate />);
