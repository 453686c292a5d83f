# The small words of each language, as the English ones that the planner reads. Accents and case
# are ignored. Nouns are not here: the scene index reads those itself.
es:
  the: el la los las del mi mis tu su
  a: un una unos unas algun alguna algunos algunas
  is: es esta estan son
  is there: hay
  was: era eran estaba estaban fue estuvo
  was there: habia hubo
  did: has ha han he
  can: puedes puedo podrias puede
  you: tu usted te
  me: me se lo le
  seen: visto viste vio vi
  do you see: ves
  find: busca buscar busco encuentra encontrar muestrame ensename llevame dime ve
  where: donde adonde
  when: cuando
  what: que cual
  who: quien
  how: como
  how many: cuantos cuantas
  how much: cuanto
  person: alguien persona personas gente
  of: de
  to: a al hasta para
  in: en dentro durante
  on: sobre encima
  near: cerca junto lado
  under: debajo
  with: con
  and: y
  or: o
  not: "no"
  please: por favor
  now: ahora mismo
  still: todavia aun sigue
  here: aqui alli ahi
  this: este esto
  first: primer primera primero primeros primeras
  last: ultimo ultima ultimos ultimas
  before: antes
  after: despues
  between: entre
  since: desde
  ago: hace
  time: vez tiempo
  times: veces
  second: segundo segundos
  minute: minuto minutos
  hour: hora horas
  day: dia dias
  half: media
  today: hoy
  yesterday: ayer
  morning: manana
  afternoon: tarde
  night: noche
  happened: paso pasado ocurrido
  colour: color
  red: rojo roja rojos rojas
  yellow: amarillo amarilla
  green: verde verdes
  blue: azul azules
  black: negro negra
  white: blanco blanca
  grey: gris
  brown: marron
de:
  the: der die das den dem des mein meine meinen meinem
  a: ein eine einen einem einer irgendein irgendeinen
  is: ist sind steht liegt befindet
  is there: gibt
  was: war waren stand lag hatte
  was there: gab
  did: hast habe haben habt
  can: kannst kann konntest
  you: du sie
  me: mich mir ich sich
  it: es ihn
  seen: gesehen sahst entdeckt bemerkt gefunden
  do you see: siehst
  see: sehen
  find: finde finden suche such zeig zeige bring bringe fuhre geh fahr
  where: wo wohin
  when: wann
  what: was welche welcher welches
  who: wer
  how: wie
  many: viele
  often: oft
  long: lange
  person: jemand jemanden person personen leute menschen
  of: von
  to: zu bis
  to the: zum zur
  in: in im
  at: um an am
  on: auf
  near: neben bei
  under: unter
  with: mit
  and: und
  or: oder
  not: nicht
  please: bitte mal
  now: jetzt gerade
  still: noch
  here: hier da dort
  anywhere: irgendwo schon
  first: erste ersten zuerst
  last: letzte letzten zuletzt
  before: vor
  after: nach
  between: zwischen
  since: seit
  second: sekunde sekunden
  minute: minute minuten
  hour: stunde stunden
  day: tag tagen
  half: halben halbe
  o'clock: uhr
  today: heute
  yesterday: gestern
  morning: morgen vormittag
  afternoon: nachmittag
  night: nacht
  happened: passiert
  colour: farbe
  red: rot rote roten roter rotes
  yellow: gelb gelbe gelben gelber gelbes
  green: grun grune grunen gruner grunes
  blue: blau blaue blauen blauer blaues
  black: schwarz schwarze schwarzen schwarzes
  white: weiss weisse weissen weisses
  grey: grau graue grauen
  brown: braun braune braunen
fr:
  the: le la les l mon ma mes du
  a: un une des
  is: est sont trouve
  was: etait etaient avait
  did: as avez ai
  can: peux pouvez puis
  you: tu vous
  me: moi me m je j se t
  it: il elle ce c
  there: y
  seen: vu vue vus apercu remarque croise
  see: vois voyez voir
  find: trouver cherche cherchez montre montrez emmene amene conduis va
  where: ou
  when: quand
  what: que qu quel quelle quoi
  who: qui
  how: comment
  how many: combien
  person: quelqu'un personne personnes gens
  of: de d
  to: a vers jusqu pour
  to the: au aux
  in: dans pendant durant
  on: sur
  near: pres devant cote
  under: sous
  with: avec
  and: et
  not: ne pas
  please: plait s
  now: maintenant actuellement
  still: encore toujours
  here: ici
  anywhere: quelque part deja
  this: cette cet ces
  first: premier premiere premiers premieres
  last: dernier derniere derniers dernieres
  before: avant
  after: apres
  between: entre
  since: depuis
  time: fois temps
  second: seconde secondes
  minute: minute minutes
  hour: heure heures
  day: jour jours
  today: aujourd'hui
  yesterday: hier
  morning: matin
  night: nuit
  happened: passe
  colour: couleur
  red: rouge rouges
  yellow: jaune
  green: vert verte
  blue: bleu bleue
  black: noir noire
  white: blanc blanche
  grey: gris grise
  brown: marron
it:
  the: il lo la i gli le l mio mia del della dello
  a: un uno una qualche
  is: e sono trova
  was: era erano stato
  did: hai ha ho avete
  can: puoi posso
  me: mi si
  there: c ci
  seen: visto vista notato
  do you see: vedi
  find: trovare cerca cerco mostrami portami vai
  where: dove dov
  when: quando
  what: che cosa quale qual
  who: chi
  how many: quanti quante
  how much: quanto
  person: qualcuno persona persone
  of: di da
  to: a per
  to the: al alla allo all
  in: in nel nella negli nei nell
  on: su sul sulla
  near: vicino accanto
  under: sotto
  with: con
  not: non
  please: favore
  now: adesso ora
  still: ancora
  here: qui qua
  first: primo primi prime
  last: ultimo ultima ultimi ultime
  before: prima
  after: dopo
  between: tra fra
  ago: fa
  time: volta tempo
  times: volte
  second: secondo secondi
  minute: minuto minuti
  hour: ore
  day: giorno giorni
  today: oggi
  yesterday: ieri
  this morning: stamattina
  happened: successo
  colour: colore
  red: rosso rossa
  yellow: giallo gialla
  green: verde
  blue: blu azzurro
  black: nero nera
  white: bianco bianca
  grey: grigio grigia
  brown: marrone
pt:
  the: o a os as meu minha do da
  a: um uma algum alguma
  is: e esta estao fica sao
  is there: ha tem
  was: era estava foi esteve
  was there: havia tinha
  can: pode podes consegue
  you: voce tu
  me: me eu
  seen: viu viste visto
  do you see: ve vendo
  find: encontre encontrar procure mostre mostra leve leva
  where: onde cade
  when: quando
  what: que qual
  who: quem
  how many: quantos quantas
  how much: quanto
  person: alguem pessoa pessoas
  of: de
  to: para ate ao pela
  in: em no na nos nas
  on: sobre
  near: perto
  with: com
  or: ou
  not: nao
  please: por favor
  now: agora
  still: ainda
  here: aqui ali
  first: primeiro primeira primeiros
  last: ultimo ultima ultimos ultimas
  before: antes
  after: depois
  between: entre
  since: desde
  ago: atras
  time: vez tempo
  times: vezes
  second: segundo segundos
  minute: minuto minutos
  hour: hora horas
  day: dia dias
  today: hoje
  yesterday: ontem
  happened: aconteceu
  colour: cor
  red: vermelho vermelha
  yellow: amarelo amarela
  green: verde
  blue: azul
  black: preto preta
  white: branco branca
  grey: cinza
  brown: marrom castanho
nl:
  the: de het mijn
  a: een
  is: is zijn staat ligt
  was: was waren had
  did: heb hebt heeft
  can: kun kan
  you: je jij u
  me: me mij ik
  there: er
  seen: gezien zag
  do you see: zie
  find: zoek vind vinden breng toon laat zien ga
  where: waar
  when: wanneer
  what: wat welke welk
  who: wie
  how: hoe
  how many: hoeveel
  often: vaak
  long: lang
  person: iemand persoon personen mensen
  of: van
  to: naar tot
  in: in
  on: op
  near: naast bij
  under: onder
  with: met
  and: en
  not: niet
  please: alsjeblieft alstublieft
  now: nu
  still: nog
  here: hier daar
  anywhere: ergens
  first: eerste eerst
  last: laatste laatst afgelopen
  before: voor
  after: na
  between: tussen
  since: sinds
  ago: geleden
  times: keer
  second: seconde seconden
  minute: minuut minuten
  hour: uur
  day: dag dagen
  today: vandaag
  yesterday: gisteren
  this morning: vanochtend vanmorgen
  happened: gebeurd
  colour: kleur
  red: rood rode
  yellow: geel gele
  green: groen groene
  blue: blauw blauwe
  black: zwart zwarte
  white: wit witte
  grey: grijs grijze
  brown: bruin bruine
# Other spellings of English.
en:
  person: someone somebody anyone anybody people persons visitor visitors human humans intruder
    intruders stranger strangers guest guests everyone nobody
  the: teh th
  a: an
  you: u ya
  please: pls plz
  where: whereabouts
  where is: wheres
  what is: whats
  there is: theres
  colour: color colors colours
  grey: gray
  second: seconds sec secs s
  minute: minutes min mins
  hour: hours hr hrs h
  day: days
  week: weeks
  until: till til
  before: prior
