// The web console's entry point.
import { createRoot } from 'react-dom/client';
import { Gate } from './shell/gate.js';
import { guardGestures } from './shell/one-gesture.js';
import './styles/index.css';

guardGestures();

const root = document.getElementById('root');
if (root) createRoot(root).render(<Gate />);
