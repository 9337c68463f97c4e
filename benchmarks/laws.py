"""Laws of science and engineering in their own units, for symbolic regression.

Each is a formula and the range of each variable. Every third is held out: no default of
`GPRegressor` was chosen by looking at those.
"""

import numpy as np
import pandas as pd

_TABLE = """
gravitation | 6.674e-11*m1*m2/r**2 | m1 1e22 6e24, m2 1e3 1e5, r 7e6 4e7
ideal gas | 8.314*n*T/V | n 0.5 5, T 250 600, V 0.01 0.1
pendulum | 2*pi*sqrt(L/g) | L 0.1 3, g 1.6 25
Arrhenius | A*exp(-E/(8.314*T)) | A 1e6 1e7, E 4e4 6e4, T 500 900
Michaelis-Menten | vmax*S/(K+S) | vmax 1 20, S 0.05 10, K 0.2 5
thin lens | u*v/(u+v) | u 0.1 2, v 0.05 1
Lorentz factor | 1/sqrt(1-v**2/2.998e8**2) | v 1e7 2.8e8
projectile range | v**2*sin(2*a)/g | v 5 60, a 0.1 1.4, g 3.7 10
radioactive decay | N*exp(-0.6931*t/h) | N 1e3 1e6, t 0 30, h 5 40
Nernst | E-8.314*T/(z*96485)*log(Q) | E 0.2 1.2, T 273 373, z 1 3, Q 0.01 100
van der Waals | 0.08314*T/(V-0.0427)-3.64/V**2 | T 310 600, V 0.2 2
fall with a start | h+v*t-4.905*t**2 | h 10 200, v -10 30, t 0 5
Bernoulli | p+0.5*rho*v**2+rho*9.81*h | p 9e4 2e5, rho 700 1200, v 0 15, h 0 20
series RLC | sqrt(R**2+(w*L-1/(w*C))**2) | R 10 200, w 200 2000, L 0.02 0.2, C 5e-6 5e-5
Doppler | f*(343+u)/(343-v) | f 200 2000, u -30 30, v -60 60
Stefan-Boltzmann | 5.67e-8*e*A*(T**4-T0**4) | e 0.1 1, A 0.1 3, T 350 900, T0 250 320
Henderson-Hasselbalch | pK+log(b/a)/log(10) | pK 3 10, b 0.01 1, a 0.01 1
Poiseuille | pi*dp*r**4/(8*mu*L) | dp 100 5000, r 0.001 0.004, mu 0.001 0.01, L 0.1 2
rocket | u*log(m0/m1) | u 2000 4500, m0 2e4 5e5, m1 1e3 1.5e4
Snell | n1*sin(a)/n2 | n1 1 1.4, a 0.05 1.4, n2 1.4 2.4
capacitor charge | V*(1-exp(-t/(R*C))) | V 3 24, t 0 0.5, R 1e3 1e4, C 1e-5 1e-4
Gaussian | exp(-x**2/(2*s**2))/(s*sqrt(2*pi)) | x -3 3, s 0.8 2.5
Lennard-Jones | 4*e*((3.4/r)**12-(3.4/r)**6) | e 0.5 2, r 3.3 7
law of cosines | sqrt(a**2+b**2-2*a*b*cos(c)) | a 1 10, b 1 10, c 0.4 3
Planck | 1.474e-50*f**3/(exp(4.799e-11*f/T)-1) | f 5e13 8e14, T 3000 7000
Langmuir, competitive | 2.5*a/(1+2.5*a+0.8*b) | a 0.01 4, b 0.01 6
Antoine | 10**(8.07131-1730.63/(233.426+T)) | T 1 100
damped oscillation | A*exp(-0.4*t)*cos(3*t) | A 0.5 4, t 0 4
Carnot work | Q*(1-Tc/Th) | Q 100 5000, Tc 250 320, Th 400 1200
escape velocity | sqrt(2*6.674e-11*M/R) | M 5e22 2e27, R 1e6 7e7
Hill | 100*c**2.8/(26**2.8+c**2.8) | c 1 120
Coulomb | 8.988e9*q1*q2/(e*r**2) | q1 -5e-6 5e-6, q2 1e-7 5e-6, e 1 80, r 0.05 1
elastic collision | ((m1-m2)*u1+2*m2*u2)/(m1+m2) | m1 0.5 5, m2 0.5 5, u1 -5 5, u2 -5 5
Rydberg | 1.097e7*Z**2*(1/a**2-1/b**2) | Z 1 4, a 1 3, b 4 9
Newton's cooling | Ta+(T0-Ta)*exp(-k*t) | Ta 5 30, T0 60 100, k 0.01 0.1, t 0 60
Malus | I*cos(a)**2 | I 10 1000, a 0 3.1
Fermi-Dirac | 1/(exp(E/(8.617e-5*T))+1) | E -0.1 0.1, T 200 800
vis-viva | sqrt(3.986e14*(2/r-1/a)) | r 6.6e6 2e7, a 1.2e7 4.2e7
Debye-Hueckel | -0.509*z**2*sqrt(I)/(1+sqrt(I)) | z 1 3, I 0.001 0.5
Gibbs energy | H-T*S | H -3e5 1e5, T 250 1200, S -200 250
Manning | R**(2/3)*sqrt(S)/n | R 0.1 4, S 1e-4 0.02, n 0.01 0.06
Compton | l+2.426e-12*(1-cos(a)) | l 1e-12 2e-11, a 0 3.14
Shockley diode | I*(exp(V/(8.617e-5*n*T))-1) | I 1e-9 1e-8, V 0 0.15, n 1.3 2, T 280 360
Atwood machine | g*(m1-m2)/(m1+m2) | g 1.6 10, m1 1 10, m2 1 10
relativistic energy | sqrt(m**2+p**2) | m 100 1000, p 10 3000
Lorentzian line | A*w/((x-5)**2+w**2) | A 1 10, w 0.5 2, x 0 10
Sutherland | 1.458e-6*T**1.5/(T+110.4) | T 150 1500
Clausius-Clapeyron | p*exp(-H/8.314*(1/T-1/373.15)) | p 8e4 1.2e5, H 3e4 4.5e4, T 320 400
incline with friction | 9.81*(sin(a)-mu*cos(a)) | a 0.2 1.3, mu 0.05 0.8
logistic growth | K/(1+49*exp(-r*t)) | K 100 1000, r 0.2 0.8, t 0 20
pipe insulation | 2*pi*k*dT/log(b/a) | k 0.02 0.2, dT 20 200, b 0.12 0.3, a 0.02 0.1
adiabat | p*(V1/V2)**1.4 | p 8e4 3e5, V1 0.5 3, V2 0.2 2
Maxwell speeds | 4*pi*(1.9e-3/(pi*T))**1.5*v**2*exp(-1.9e-3*v**2/T) | T 200 900, v 20 1500
barometric | 101325*(1-2.2558e-5*h)**5.2559 | h 0 11000
driven resonance | F/sqrt((25-w**2)**2+(g*w)**2) | F 1 10, w 0.5 10, g 0.8 3
Morse | D*(1-exp(-1.9*(r-0.74)))**2 | D 2 6, r 0.45 3
two resistors and one | R1+R2*R3/(R2+R3) | R1 10 500, R2 50 2000, R3 50 2000
distance | sqrt((x1-x2)**2+(y1-y2)**2) | x1 0 5, x2 6 12, y1 -4 4, y2 -4 4
Eyring | 2.084e10*T*exp(-G/(8.314*T)) | T 280 400, G 1.5e4 3e4
loop's field | 6.283e-7*I*R**2/(R**2+z**2)**1.5 | I 0.5 10, R 0.05 0.3, z 0 0.4
van Deemter | A+B/u+C*u | A 0.05 0.3, B 0.5 3, u 1 30, C 0.005 0.03
mixing entropy | -8.314*n*(x*log(x)+(1-x)*log(1-x)) | n 0.5 5, x 0.02 0.98
terminal velocity | sqrt(2*m*9.81/(rho*A*C)) | m 0.1 100, rho 0.4 1.3, A 0.05 1, C 0.3 1.3
two beams | a+b+2*sqrt(a*b)*cos(d) | a 1 10, b 1 10, d 0 6.28
compound interest | P*(1+r)**t | P 100 1e4, r 0.01 0.12, t 1 30
wind chill | 13.12+0.6215*T-11.37*v**0.16+0.3965*T*v**0.16 | T -40 10, v 5 80
second-order kinetics | c/(1+k*c*t) | c 0.1 2, k 0.01 0.5, t 0 60
velocity addition | (u+v)/(1+u*v/2.998e8**2) | u 1e7 2.7e8, v 1e7 2.7e8
Stokes settling | 2*9.81*(rp-rf)*r**2/(9*mu) | rp 1500 8000, rf 700 1200, r 1e-5 1e-4, mu 1e-3 1e-2
travelling wave | A*sin(2*x-5*t) | A 0.1 2, x 0 3, t 0 1
Cauchy dispersion | A+B/l**2 | A 1.4 1.8, B 3e3 1.4e4, l 380 780
Weibull survival | exp(-(t/s)**1.7) | t 1 3000, s 800 2500
"""
_NAMES = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "pi")}
LAWS = {
    name: (formula, [entry.split() for entry in ranges.split(", ")])
    for name, formula, ranges in (line.split(" | ") for line in _TABLE.strip().splitlines())
}
HELD_OUT = list(LAWS)[2::3]
TUNED_ON = [name for name in LAWS if name not in HELD_OUT]


def sample(name, rows, seed, noise=0.0):
    """Uniform rows of a law with an idle column. ``noise`` is a share of the outcome's spread."""
    (formula, ranges), rng = LAWS[name], np.random.default_rng(seed)
    columns = {key: rng.uniform(float(low), float(high), rows) for key, low, high in ranges}
    y = eval(formula, _NAMES | columns)
    X = pd.DataFrame(columns | {"idle": rng.uniform(1, 10, rows)})
    return X, y + noise * y.std() * rng.normal(size=rows)
